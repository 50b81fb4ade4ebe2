"""What is released is supported for ever, and these tests hold the code to that.

After adding a flag, route, key, field or property: `python -m tests.frozen.pin`.
For a release that stores anything new: `python -m tests.frozen.make_store VERSION`.
No line in pins/ and no file in stores/ is changed or removed once it has been released.
"""
