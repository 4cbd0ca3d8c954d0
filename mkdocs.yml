site_name: biasaudit
theme:
  name: material
  font: false
  features: [content.code.copy]
nav:
  - Start: index.md
  - Tutorials:
      - Audit stories: stories.md
      - Audit a recogniser: speech.md
      - Did a change help?: gate.md
      - Add your own measure: measure.md
  - Studies:
      - The story study: story-study.md
      - The training study: training-study.md
      - Findings on public data: findings.md
  - Methods:
      - What you can claim: claims.md
      - Characters: characters.md
      - Portrayal: portrayal.md
      - Axes and lexicons: axes.md
      - What counts as an error: scoring.md
      - Statistics: statistics.md
      - Validity: validity.md
      - Departures from the papers: departures.md
  - Reference:
      - Reports: reports.md
      - File formats: formats.md
      - Speed and scale: speed.md
      - Extending: extending.md
      - Glossary: glossary.md
      - Upgrading: upgrading.md
      - API reference: api.md
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false } # types are in the signatures
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            filters: ["!^_"]
