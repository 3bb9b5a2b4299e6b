"""The adult-image filter of Park et al. (2010): image of interest, skin ratio and texture."""
