site_name: scatwind
site_description: Ocean winds from ERS and ASCAT backscatter
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another host
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            heading_level: 3
            members: false
            show_root_heading: true
            show_source: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - gallery.md
  - from-osi-saf.md
  - How to:
      - how-to/retrieve.md
      - how-to/storms.md
      - how-to/assimilate.md
      - how-to/analyse.md
      - how-to/plot.md
      - how-to/grid.md
      - how-to/schedule.md
      - how-to/prefect.md
      - how-to/validate.md
      - how-to/calibrate.md
      - how-to/train.md
      - how-to/motbf.md
      - how-to/network.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/batch-configuration.md
      - reference/training-configuration.md
      - reference/formats.md
      - reference/forecasts.md
      - reference/level2.md
      - reference/flags.md
      - reference/level3.md
      - reference/glossary.md
  - method.md
  - Accuracy and speed:
      - results/dealiasing.md
      - results/densities.md
      - results/quality-and-ice.md
      - results/coast-and-errors.md
      - results/storms.md
      - results/validation.md
      - results/speed.md
      - results/periodic-densities.md
      - results/motbf.md
  - Project:
      - architecture.md
      - contributing.md
      - credits.md
