"""YAML, KDL, flat `key: value` files and front matter, as nodes that know their line."""
