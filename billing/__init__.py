from billing import compat

compat.install()
