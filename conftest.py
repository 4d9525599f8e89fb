import os

# A failure inside a question is raised rather than reported as "not decided", in child processes too.
os.environ["SYMZ_STRICT"] = "1"
