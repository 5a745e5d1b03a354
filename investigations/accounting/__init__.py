"""The books' way in and out: uploads, exports, erasure and their verification."""
