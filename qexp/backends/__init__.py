"""Where circuits run: one protocol (`base.Backend`), opened by `factory.open_backend`."""
