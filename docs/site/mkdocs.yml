# `python -m docs.site` writes the pages and the navigation, and builds them with this.
site_name: glab
site_description: A JupyterLab lab for tensors that live in GPU textures
use_directory_urls: false  # so that links are the same as in the repository
strict: true
validation: { anchors: warn, unrecognized_links: warn }
extra_css: [site.css]
extra: { generator: false }

theme:
  name: material
  font: false  # they would come from another host
  logo: logo.svg
  favicon: logo.svg
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light }

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search:
      # `identify` and `glab.identify` find the same pages, and not all that mention glab.
      separator: '[\s\-,:=()\[\]"]+|\bglab\.|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [docs.site.reference]
            filters: ["!^_"]
            force_inspection: true  # many functions are made at import, and so are their docstrings
            inherited_members: [at, fill, flat, to_buffer, to_html, to_layout, to_texture]
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
