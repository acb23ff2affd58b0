format: jb-book
root: book/intro
parts:
  - caption: I. Recognition capacity
    chapters:
      - file: notebooks/01_recognition_channel
      - file: notebooks/02_pca
      - file: notebooks/03_capacity_curve
      - file: notebooks/04_ica
      - file: notebooks/05_real_faces
      - file: notebooks/06_real_yale
  - caption: II. Rank fusion
    chapters:
      - file: notebooks/07_rankings
      - file: notebooks/08_consensus
      - file: notebooks/09_matrix_metric
      - file: notebooks/10_linear_aggregation
      - file: notebooks/11_real_scores
  - caption: III. Past the papers
    chapters:
      - file: notebooks/12_held_out_information
      - file: notebooks/13_forecast
      - file: notebooks/14_fuse_or_not
      - file: notebooks/15_information_and_fusion
  - caption: IV. At work
    chapters:
      - file: notebooks/16_benchmark
      - file: notebooks/17_real_samples_to_scores
      - file: notebooks/18_real_lfw
      - file: notebooks/19_thresholds
      - file: notebooks/20_real_voxceleb
      - file: notebooks/21_real_capacities
  - caption: V. Planning a system
    chapters:
      - file: notebooks/22_enrolment
      - file: notebooks/23_template_size
      - file: notebooks/24_large_galleries
  - caption: Manual
    chapters:
      - file: book/own_data
      - file: notebooks/capacity_report
      - file: notebooks/evaluation_report
      - file: notebooks/fusion_report
      - file: book/formats
      - file: book/limits
      - file: book/matchers
      - file: book/forecast
      - file: book/commands
      - file: book/results
      - file: book/api
      - file: book/speed
      - file: book/architecture
  - caption: Reference
    chapters:
      - file: book/findings
      - file: book/equations
      - file: book/glossary
      - file: book/notation
      - file: book/references
