# From the checkout: micromamba create -f environment.yml (or conda env create).
# pip installs the same pinned versions as `make install`, which conda-forge does not all carry.
name: traitlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -c constraints.txt
      - -e .[dev]
