"""What particular image formats need beyond Pillow, to be read whole and in bounded memory."""
