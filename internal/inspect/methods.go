package inspect

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// MethodsOptions say what Methods lists.
type MethodsOptions struct {
	// Pattern chooses the methods whose names contain it, in any letter case. A * stands for any text.
	Pattern string
	Lines   bool
}

// Methods lists compiled code by the names of its methods.
func (t *Target) Methods(ctx context.Context, options MethodsOptions) (*report.Methods, error) {
	answer := &report.Methods{Target: t.info(), Methods: []report.Method{}}
	now, err := t.observe(ctx, func(now *instant) error {
		lister, ok := now.snapshot.(vm.MethodLister)
		if !ok {
			return cmp.Or(t.runtimeErr, errors.New("the target has no managed runtime, and so no compiled methods"))
		}
		answer.Methods = append(answer.Methods, lister.Methods(methodMatcher(options.Pattern), options.Lines)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(answer.Methods, func(a, b report.Method) int {
		return cmp.Or(strings.Compare(a.Class, b.Class), strings.Compare(a.Function, b.Function),
			strings.Compare(a.Signature, b.Signature), cmp.Compare(a.ID, b.ID))
	})
	if answer.Header = now.header(nil); t.process.Kind == report.TargetPack { // whatever else is missing follows from this
		answer.Header = newHeader([]report.Gap{{
			What: "the list of compiled methods", Why: "a pack holds only the code that is on its stacks",
			Fix: "ask the core or the running process; `corewalk stacks` shows the pack's methods",
		}})
	}
	return answer, nil
}

// namePattern accepts a name however runtimes and their tools join its parts: Shop.pay, Shop::pay or Shop:pay.
func namePattern(pattern string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(pattern), "*"))
	const joint = `[.:/$+]+`
	expression := strings.NewReplacer(`\*`, ".*", "::", joint, ":", joint, `\.`, joint, "/", joint).Replace(quoted)
	return regexp.MustCompile("(?is)" + expression)
}

func methodMatcher(pattern string) func(*report.Method) bool {
	matcher := namePattern(pattern)
	withParameters := strings.Contains(pattern, "(")
	return func(method *report.Method) bool {
		if withParameters {
			return matcher.MatchString(method.Signature)
		}
		return matcher.MatchString(method.Class + "." + method.Function)
	}
}
