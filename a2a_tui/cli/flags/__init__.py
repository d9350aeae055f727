"""The verbs and their flags. Nothing heavy is imported here, so that start-up stays short."""
