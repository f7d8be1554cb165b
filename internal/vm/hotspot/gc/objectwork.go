package gc

import "regexp"

// These tell by a function's name what it works on. The first that matches decides.
var (
	objectWords = regexp.MustCompile(`(^|[^lL])oop|Oop|[oO]bject|[oO]bj(Array|_)|Klass::.*(size|follow|adjust|push_contents)`)
	nativeWords = regexp.MustCompile(`Symbol|Metadata|Metaspace|metaspace::|ConstantPool|Dictionary|[uU]nload|[dD]eallocat|CodeCache|CodeHeap|` +
		`Arena|ChunkPool|^os::|^Log|^Jfr|^(Platform)?(Monitor|Mutex)::`)
	traversalWords = regexp.MustCompile(`(?i)closure|mark|scan|evacuat|copy|forward|promot|compact|relocat|scaveng|queue|drain|steal|verif|barrier|` +
		`referenc|java_lang_|block_|card|refine|rebuild|scrub|adjust|sweep|iterat|follow|young|^Klass::|Space::|HeapRegion::`)
)

// MayWorkOnObjects reports whether a collector's thread may have been reading the heap, and not class metadata or its own
// tables. It takes the names of the thread's functions in the JVM's library, the youngest first, which are empty if unknown.
func MayWorkOnObjects(functions []string) bool {
	const nearest = 3 // older ones only say that this is a collection
	for _, function := range functions[:min(len(functions), nearest)] {
		switch {
		case function == "" || objectWords.MatchString(function):
			return true
		case nativeWords.MatchString(function):
			return false
		case traversalWords.MatchString(function):
			return true
		}
	}
	return len(functions) == 0
}
