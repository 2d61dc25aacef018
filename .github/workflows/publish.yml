# Publishes a tag such as v1.2.3. docs/maintainers/releasing.md has the steps.
name: publish
on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: publish

jobs:
  build:
    name: Test, and build the package and the manual
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - run: python scripts/release.py --check --tag "$GITHUB_REF_NAME"
      - run: python dev.py test
      - run: pip install build twine "mkdocs>=1.6,<2" pymdown-extensions
      - run: python -m build && twine check --strict dist/* && mkdocs build --strict
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: dist
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: manual
          path: site

  publish:
    name: Upload to PyPI
    needs: build
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write # PyPI's trusted publishing, so that no password is stored.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist
      - run: pipx run "twine>=6.1" upload --non-interactive dist/*
