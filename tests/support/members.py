def bridge_members(host):
    """The dotted names of all that a page with every right finds on `nextclaw`."""
    host.panel("demo", client=True)
    return host.open("demo").run("""
        const paths = (object, prefix) => Object.entries(object).flatMap(([key, value]) =>
            typeof value === 'object' ? paths(value, `${prefix}${key}.`) : prefix + key);
        return paths(nextclaw, '')""")
