"""A reader of CMake files, and a model of what they build. CMake itself is never run."""
