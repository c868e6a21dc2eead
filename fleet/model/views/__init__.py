"""What a cache keeps in memory of each kind. Each view is built from a wire dict by `of`, and never changed."""
