package csharp

import "regexp"

var hoisted = regexp.MustCompile(`^<([^<>]+)>5?__\d`)

// HoistedVariable returns the variable of an iterator or an async method for which a compiler made a field, or nothing.
func HoistedVariable(field string) string {
	if match := hoisted.FindStringSubmatch(field); match != nil {
		return match[1]
	}
	return ""
}
