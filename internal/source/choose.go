package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"corewalk/internal/model"
)

// Choose returns the threads that any of the choices names, in their usual order; or all, for no choices.
// A choice is a name, which may have wildcards, a tid, or # and the runtime's id.
func Choose(threads []*model.Thread, choices []string) ([]*model.Thread, error) {
	if len(choices) == 0 {
		return threads, nil
	}
	chosen := map[*model.Thread]bool{}
	for _, choice := range choices {
		matches := matchThreads(threads, choice)
		if len(matches) == 0 {
			return nil, fmt.Errorf("no thread is %q; give a name, a tid, or # and the runtime's id, as the stacks command shows them", choice)
		}
		for _, thread := range matches {
			chosen[thread] = true
		}
	}
	return model.Filter(threads, func(thread *model.Thread) bool { return chosen[thread] }), nil
}

// matchThreads tries the readings of a choice from the strictest on. Ids come before names, so that
// every thread can be chosen whatever others are called.
func matchThreads(threads []*model.Thread, choice string) []*model.Thread {
	digits, isID := strings.CutPrefix(choice, "#")
	number, err := strconv.ParseInt(digits, 10, 64)
	if hex, ok := strings.CutPrefix(digits, "0x"); ok { // as jstack prints a tid
		number, err = strconv.ParseInt(hex, 16, 64)
	}
	isNumber := err == nil && number > 0
	wildcard := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(choice, "*")), `\*`, ".*")
	pattern := regexp.MustCompile("(?is)^" + wildcard + "$")
	for _, matches := range []func(*model.Thread) bool{
		func(t *model.Thread) bool {
			return isNumber && (isID && t.ID == number || !isID && int64(t.TID) == number)
		},
		func(t *model.Thread) bool { return isNumber && !isID && int64(t.HostTID) == number },
		func(t *model.Thread) bool { return t.Name == choice },
		func(t *model.Thread) bool { return pattern.MatchString(t.Name) },
		func(t *model.Thread) bool { return strings.EqualFold(choice, "main") && t.First },
	} {
		if found := model.Filter(threads, matches); len(found) > 0 {
			return found
		}
	}
	return nil
}

// MarkNamesakes marks the threads that share a name.
func MarkNamesakes(threads []*model.Thread) {
	first := map[string]*model.Thread{}
	for _, thread := range threads {
		if thread.Name == "" || thread.ID == 0 { // those are known by their ids anyway
			continue
		}
		if other := first[thread.Name]; other != nil {
			other.Namesake, thread.Namesake = true, true
		} else {
			first[thread.Name] = thread
		}
	}
}
