"""Sizes past which input is refused."""

MESSAGE_BYTES = 8 * 2**20
"""One request, response, manifest or metadata file."""
NESTING = 100
FILE_BYTES = 95 * 2**20
"""One attachment or artifact: just under what hosted forges accept."""
TASK_BYTES = 512 * 2**20
"""All attachments of a request, or all artifacts of a result."""
TASK_FILES = 2000
SEALED_PART_BYTES = 4 * 2**20
"""A sealed file is cut into parts of this size, so its ciphertext is never over `FILE_BYTES`."""
READERS = 50
"""Of one sealed task."""
CHECKOUT_BYTES = 4 * 2**30
"""What one update writes into the working tree."""
LOG_BYTES = 32 * 2**20
CHAIN_DEPTH = 1000
"""How many ancestors are followed."""
BATCH_TASKS = 5000
"""In one plan or one `send --each`, and the most that one task comes after."""
ATTEMPTS = 20
"""At one prompt."""
PLAN_BYTES = 4 * 2**20
AFTER_BYTES, AFTER_FILES = 2 * 2**30, 50_000
"""The results and files of all the tasks that one task comes after."""
SUBTASKS = 20
"""In one delegation."""
DELEGATION_DEPTH = 5
CONVERSATION_STEPS = 100
"""All the subtasks, continuations and replies that follow from one request."""
LONGEST_REST = 7 * 86400
"""In seconds."""
REST_ROUNDS = 5
"""How many times an agent gives one task back before a person is asked."""
