site_name: biasaudit
theme:
  name: material
  font: false
  features: [content.code.copy]
nav:
  - Start: index.md
  - Audit stories: stories.md
  - Audit a recogniser: speech.md
  - The story study: story-study.md
  - The training study: training-study.md
  - Reports: reports.md
  - File formats: formats.md
  - What inferred gender means: gender.md
  - Characters: characters.md
  - Axes and lexicons: axes.md
  - Statistics: statistics.md
  - Departures from the papers: departures.md
  - Speed and scale: speed.md
  - Extending: extending.md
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
