package inspect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// choose returns the threads that any of the choices names, in their usual order; or all, for no choices.
func (now *instant) choose(choices []string) ([]*thread, error) {
	if len(choices) == 0 {
		return now.threads, nil
	}
	chosen := map[*thread]bool{}
	for _, choice := range choices {
		threads := matchThreads(now.threads, choice, now.process.OwnPID)
		if len(threads) == 0 {
			return nil, fmt.Errorf("no thread is %q; give a name, a tid, or # and the runtime's id, as the stacks command shows them", choice)
		}
		for _, th := range threads {
			chosen[th] = true
		}
	}
	return filter(now.threads, func(th *thread) bool { return chosen[th] }), nil
}

// chooseOne returns the one thread that a choice names.
func (now *instant) chooseOne(choice string) (*thread, error) {
	threads, err := now.choose([]string{choice})
	if err != nil {
		return nil, err
	}
	if len(threads) > 1 {
		return nil, fmt.Errorf("%d threads are %q; choose one by its tid, or by # and its id", len(threads), choice)
	}
	return threads[0], nil
}

// matchThreads tries the readings of a choice from the strictest on. Ids come before names, so that
// every thread can be chosen whatever others are called.
func matchThreads(threads []*thread, choice string, firstTID int) []*thread {
	digits, isID := strings.CutPrefix(choice, "#")
	number, err := strconv.ParseInt(digits, 10, 64)
	if hex, ok := strings.CutPrefix(digits, "0x"); ok { // as jstack prints a tid
		number, err = strconv.ParseInt(hex, 16, 64)
	}
	isNumber := err == nil && number > 0
	wildcard := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(choice, "*")), `\*`, ".*")
	pattern := regexp.MustCompile("(?is)^" + wildcard + "$")
	for _, matches := range []func(*thread) bool{
		func(th *thread) bool {
			return isNumber && (isID && th.ID == number || !isID && int64(th.TID) == number)
		},
		func(th *thread) bool {
			return isNumber && !isID && th.stack != nil && int64(th.stack.Thread.HostTID) == number
		},
		func(th *thread) bool { return th.Name == choice },
		func(th *thread) bool { return pattern.MatchString(th.Name) },
		func(th *thread) bool { return strings.EqualFold(choice, "main") && th.TID == firstTID },
	} {
		if found := filter(threads, matches); len(found) > 0 {
			return found
		}
	}
	return nil
}

func filter(threads []*thread, keep func(*thread) bool) []*thread {
	return slices.DeleteFunc(slices.Clone(threads), func(th *thread) bool { return !keep(th) })
}
