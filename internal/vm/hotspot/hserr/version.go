package hserr

import (
	"strconv"
	"strings"

	"corewalk/internal/prefix"
)

// readRelease reads such as "OpenJDK Runtime Environment (8.0_472-b08) (build 1.8.0_472-b08)". A JVM that
// fails as it starts has no build there yet.
func (h *header) readRelease(text string) {
	_, build, _ := strings.Cut(text, "build ")
	if java := build[:strings.IndexAny(build+")", ")+-")]; strings.HasPrefix(java, "1.") {
		feature, _, _ := cutInt(java[len("1."):])
		h.version.Java, h.version.Feature = java, int(feature)
	}
}

// readVM reads such as "OpenJDK 64-Bit Server VM Temurin-21.0.1+12 (21.0.1+12-LTS, mixed mode, g1 gc, linux-amd64)".
func (h *header) readVM(text string) {
	v := &h.version
	product, rest, found := strings.Cut(text, " VM ")
	if !found {
		return
	}
	details := strings.FieldsFunc(rest[strings.LastIndexByte(rest, '(')+1:], func(r rune) bool { return strings.ContainsRune(" ,)", r) })
	for _, word := range details {
		if _, _, isNumber := cutInt(word); isNumber && v.Build == "" {
			v.Product, v.Build = product+" VM", word
		} else if prefix.Any(word, "linux-", "windows-", "bsd-", "solaris-", "aix-") {
			h.platform = word
		}
	}
	if strings.HasSuffix(text, " gc, "+h.platform+")") {
		h.collector = collectorNamed(text[strings.LastIndexByte(strings.TrimSuffix(text, ", "+h.platform+")"), ',')+1:])
	}
	feature, rest, _ := cutInt(v.Build)
	update, rest, _ := cutInt(strings.TrimPrefix(rest, "."))
	const jdk8HotSpot = 25
	switch {
	case v.Feature != 0 || v.Build == "":
	case feature == jdk8HotSpot && strings.HasPrefix(rest, "-b"):
		v.Feature, v.Java = 8, "1.8.0_"+strconv.FormatInt(update, 10)
	case strings.HasPrefix(rest, "-b"): // the number of an older HotSpot is no JDK's
	default:
		v.Feature, v.Java = int(feature), v.Build[:strings.IndexAny(v.Build+"+", "+-")]
	}
}

// platform returns the system and the CPU, spelled as Go spells them.
func (l *Log) platform() (system, cpu string) {
	system, cpu, _ = strings.Cut(l.header.platform, "-")
	if system == "bsd" && (strings.Contains(l.header.frame, ".dylib") || strings.HasSuffix(l.memoryMap().vm, ".dylib") || strings.Contains(l.lines.value("Host:"), "Darwin")) {
		system = "darwin"
	}
	switch {
	case cpu == "aarch64":
		cpu = "arm64"
	case cpu == "x86":
		cpu = "386"
	case cpu == "aarch32":
		cpu = "arm"
	case cpu == "sparc" && strings.Contains(l.header.version.Product, "64-Bit"):
		cpu = "sparc64"
	}
	return system, cpu
}
