package model

import (
	"slices"
	"strings"
)

// NameShape is equal for names that differ only in their numbers.
func NameShape(name string) string {
	parts := splitNumbers(name)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "0"
	}
	return strings.Join(parts, "")
}

// NamePatterns spells each shape among names once, in quotes, with * for each number in which they differ. It skips empty names.
func NamePatterns(names []string) []string {
	var patterns [][]string
	byShape := map[string]int{}
	for _, name := range names {
		if name == "" {
			continue
		}
		shape, parts := NameShape(name), splitNumbers(name)
		index, known := byShape[shape]
		if !known {
			byShape[shape], patterns = len(patterns), append(patterns, parts)
			continue
		}
		for i, part := range parts {
			if part != patterns[index][i] {
				patterns[index][i] = "*"
			}
		}
	}
	spelled := make([]string, len(patterns))
	for i, pattern := range patterns {
		spelled[i] = strings.Join(slices.Concat([]string{`"`}, pattern, []string{`"`}), "")
	}
	return spelled
}

// splitNumbers cuts a name into alternating text and numbers. The first part is text, even if empty.
func splitNumbers(name string) []string {
	parts := make([]string, 0, 4)
	for number := false; name != ""; number = !number {
		end := strings.IndexFunc(name, func(r rune) bool { return ('0' <= r && r <= '9') != number })
		if end < 0 {
			end = len(name)
		}
		parts, name = append(parts, name[:end]), name[end:]
	}
	return parts
}
