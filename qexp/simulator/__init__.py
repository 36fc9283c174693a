"""The batched engine behind the builtin backend: circuits and arrays in, arrays out."""
