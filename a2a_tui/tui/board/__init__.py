"""The main screen: the queues, the history and the status line."""
