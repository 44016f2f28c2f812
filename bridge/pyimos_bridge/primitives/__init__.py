"""The primitives of the `imos` extension, which are declared with `@register_primitive`.

Every module of this package is imported whenever NetLogo starts Python. Import NumPy, pandas and
other slow-loading libraries only inside the primitive that needs them.
"""
