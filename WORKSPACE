workspace(name = "skerry")

load("//tools/setup:repositories.bzl", "skerry_repositories")

skerry_repositories()
