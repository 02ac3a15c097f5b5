"""Finds the packages. pyproject.toml cannot both search folders and rename the last two."""

from setuptools import find_packages, setup

found = {
    name: f"{root}/{name.replace('.', '/')}"
    for root in ("harness", "plugins")
    for name in find_packages(root)
}
found |= {"bbench_patches": "patches", "bbench_containers": "containers"}
setup(packages=list(found), package_dir={name: folder for name, folder in found.items() if "." not in name})
