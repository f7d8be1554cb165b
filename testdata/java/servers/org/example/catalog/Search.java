package org.example.catalog;

class Search {
    /** Never gets to the end with pages of no rows. */
    static int count(int pageSize) {
        int hits = 0;
        for (long row = 0; row < 100_000; row += pageSize) hits += Long.bitCount(row * 31 + hits) & 1; // @spin
        return hits;
    }
}
