package text

import "corewalk/internal/render/digest"

// Short names for the spellings that nearly every line of text needs.

func count[N int | int64](n N) string { return digest.Count(n) }

func counted[N int | int64](n N, noun string) string { return digest.Counted(n, noun) }

func byteSize(bytes int64) string { return digest.ByteSize(bytes) }
