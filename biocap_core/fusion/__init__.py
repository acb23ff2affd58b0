"""Is it worth combining these matchers, and how? Rankings, rules and the verdict."""
