package model

import "strings"

// CallSite returns such as "Queue.take, from Shop.work (Shop.java:12)", for a library's call and the application's. Either may be nil.
func CallSite(library, own *Frame) string {
	var calls []string
	if library != nil {
		calls = append(calls, library.ShortName())
	}
	if own != nil {
		calls = append(calls, own.ShortNameAndLine())
	}
	return strings.Join(calls, ", from ")
}
