"""What analyses, readings and a policy add up to, for an eye and for a visit. Nothing here touches a file."""
