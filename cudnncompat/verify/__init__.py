"""`verify`: a real preprocessor compares each changed file with its base.

It checks `fix`, so it shares neither the lexer nor the analysis with it.
`docs/reference/verify.md` describes the builds that it models.
"""
