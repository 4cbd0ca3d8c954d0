"""A description of every public name, member, parameter and flag."""

import argparse
import dataclasses
import inspect

import biasaudit as ba
from biasaudit.cli.arguments import build_parser


def parameters(function):
    """The name, kind and default of each public parameter. A required one has no default."""
    return [
        {"name": p.name, "kind": p.kind.name}
        | ({} if p.default is p.empty else {"default": repr(p.default)})
        for p in inspect.signature(function).parameters.values()
        if p.name != "self" and not p.name.startswith("_")
    ]


def members(cls):
    """A method has its parameters, and any other member has None."""
    names = {*dir(cls), *getattr(cls, "__annotations__", [])}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    found = {name: getattr(cls, name, None) for name in sorted(names) if not name.startswith("_")}
    return {
        name: parameters(member) if callable(member) else None for name, member in found.items()
    }


def describe(value):
    if not inspect.isclass(value):
        return {"parameters": parameters(value)}
    bases = [base.__name__ for base in value.__mro__[1:] if base.__name__ in ba.__all__]
    if issubclass(value, Exception):
        return {"bases": [base.__name__ for base in value.__mro__[1:]]}
    return {"bases": bases, "parameters": parameters(value), "members": members(value)}


def flags():
    """For each command, how each of its arguments is given."""
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        command: {
            flag: {
                "nargs": action.nargs,
                "required": action.required,
                "default": repr(action.default),
                "choices": list(action.choices or []),
            }
            for action in parser._actions
            for flag in action.option_strings or [action.dest]
        }
        for command, parser in commands.choices.items()
    }


def interface():
    return {"names": {name: describe(getattr(ba, name)) for name in ba.__all__}, "flags": flags()}
