site_name: fairtwin
site_description: Causal fairness on tables
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Report and audit:
      - The app: app.md
      - The pay study: pay.md
      - Impact ratios: impact.md
      - Auditing: auditing.md
      - How an audit measures: audit-methods.md
  - Build a model:
      - Fair decisions: prediction.md
      - Serving: serving.md
      - Saved models: saved-models.md
      - Speed and scale: scale.md
      - Dask: dask.md
  - Bring your table:
      - Graphs and resolving variables: graphs.md
      - Real-world data: real-data.md
      - Files: files.md
  - Study the method:
      - What is guaranteed: guarantees.md
      - The model: model.md
      - Accuracy: accuracy.md
      - Learners: learners.md
      - Metrics: metrics.md
      - The paper's experiments: experiments.md
      - Coming from R or AIF360: moving-over.md
  - Reference:
      - Command line: command-line.md
      - Python API: api.md
      - Architecture: architecture.md

extra_css: [tables.css]
