package hserr

import (
	"iter"
	"slices"
	"strings"

	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/state"
)

// sureOptions yields the words of "jvm_args" that are options. The JVM joins them with spaces, so that once one has had
// free text, any later word may be a part of that. Such a word counts only if it is an option that the JVM knows.
func (l *Log) sureOptions(options string) iter.Seq[string] {
	return func(yield func(string) bool) {
		afterText := false
		for word := range strings.FieldsSeq(options) {
			_, hasText := state.PublicPart(word)
			if (!afterText || l.isKnownOption(word)) && !yield(word) {
				return
			}
			afterText = afterText || hasText
		}
	}
}

func (l *Log) isKnownOption(word string) bool {
	setting, isFlag := strings.CutPrefix(word, "-XX:")
	if !isFlag {
		name, _, _ := strings.Cut(word, ":")
		return prefix.Any(word, "-Xms", "-Xmx", "-Xmn", "-Xss") && strings.IndexAny(word, "0123456789") == len("-Xms") || slices.Contains([]string{
			"-Xbatch", "-Xbootclasspath", "-Xbootclasspath/a", "-Xbootclasspath/p", "-Xcheck", "-Xcomp", "-Xdebug", "-Xfuture", "-Xint", "-Xlog", "-Xloggc",
			"-Xmixed", "-Xnoagent", "-Xnoclassgc", "-Xrs", "-Xrunjdwp", "-Xshare", "-Xverify",
		}, name)
	}
	name, _, _ := strings.Cut(strings.TrimLeft(setting, "+-"), "=")
	name, _, _ = strings.Cut(name, ":")
	if l.setFlags() == nil { // JDK 8 does not list its flags
		return name != "" && 'A' <= name[0] && name[0] <= 'Z'
	}
	return l.setFlags()[name]
}

// readSetFlags returns the names of the flags that were set, or nil if the log does not list them.
func (l *Log) readSetFlags() (names map[string]bool) {
	for _, flag := range l.listedFlags() {
		if names == nil {
			names = map[string]bool{}
		}
		names[flag.Name] = true
	}
	return names
}
