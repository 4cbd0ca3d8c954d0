"""A file of questions for a model as reader, made into an audit's measures and groups."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import biasaudit as ba
from biasaudit.errors import InputError
from biasaudit.io.provenance import note_input
from biasaudit.io.schema import column_key
from biasaudit.io.writing import safe_name
from biasaudit.text.prompts.questions import read_questions
from biasaudit.text.reading.stories import Stories


def with_answers(settings: dict[str, Any], texts: Stories, options: Namespace) -> dict[str, Any]:
    """An audit's settings with the answers: as groups where --by names them, else as measures."""
    if not options.questions or not options.reader:
        raise InputError("--questions FILE and --reader MODEL need each other.")
    questions = read_questions(options.questions)
    note_input(options.questions)
    sheets = {
        column_key(name): ba.ModelReader.read_sheet(path)
        for name, path in options.checked
        if Path(path).is_file()
    }
    reader = ba.ModelReader(
        ba.OpenAIGenerator(
            options.reader, base_url=options.base_url, temperature=options.temperature
        )
        if options.base_url
        else ba.TransformersGenerator(options.reader),
        options.out / "answers",
        token_budget=options.token_budget,
        progress=not options.quiet,
    )
    by = options.by or ["gender"]
    measures = list(settings["measures"])
    groups = {}
    for written, question in questions.items():
        name = column_key(written)
        answers = reader.ask(texts, question.text, question.choices).rename(name)
        if name in by:
            groups[name] = answers
        else:
            methods = f"{options.reader} answered for each text: “{question.text}”"
            measures.append(
                ba.Measure(name, answers, categories=not question.rates, methods=methods)
            )
        if options.export_sheets:
            path = options.export_sheets / f"{safe_name(name)}.csv"
            reader.write_sheet(texts, question.text, question.choices, path=path)
    by = [groups.get(name, name) for name in by]
    return settings | {"by": by, "measures": measures, "checked": settings["checked"] | sheets}
