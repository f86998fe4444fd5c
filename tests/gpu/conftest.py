"""This folder has its own runner, `./dev test gpu`, since a GPU machine may lack pytest."""

collect_ignore_glob = ["*"]
