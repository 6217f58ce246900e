"""The description of a job, and how a model, a recipe and overrides become one."""
