site_name: mergetree
site_dir: build/site
use_directory_urls: false # So that the site can be read from disk.
theme:
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_signature_annotations: true
nav:
  - index.md
  - tutorial.md
  - Guide:
      - guide/tables.md
      - guide/tree.md
      - guide/clusters.md
      - guide/describing.md
      - guide/evidence.md
      - guide/stability.md
      - guide/certificates.md
      - guide/mergegram.md
      - guide/modes.md
      - guide/new-rows.md
      - guide/single-cells.md
      - guide/report.md
  - Studies:
      - studies/spectra.md
      - studies/text.md
      - studies/molecules.md
      - studies/aggregates.md
  - How to:
      - recipes.md
      - switching.md
      - dask.md
      - gpu.md
  - Reference:
      - command-line.md
      - api.md
      - conventions.md
      - guarantees.md
      - glossary.md
      - performance.md
      - method.md
      - architecture.md
      - credits.md
      - Changelog: changelog.md
