"""The model of C++: syntax, layout, scopes, names and types."""
