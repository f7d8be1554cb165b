package inspect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Methods lists the compiled methods whose names contain pattern, in any letter case. A * stands for any text.
func (t *Target) Methods(ctx context.Context, pattern string, lines bool) (*report.Methods, error) {
	methods, gaps, err := t.source.Methods(ctx, methodMatcher(pattern), lines)
	slices.SortStableFunc(methods, func(a, b model.Method) int {
		return cmp.Or(strings.Compare(a.Class, b.Class), strings.Compare(a.Function, b.Function),
			strings.Compare(a.Signature, b.Signature), cmp.Compare(a.ID, b.ID))
	})
	return &report.Methods{Header: report.NewHeader(gaps), Target: t.info(), Methods: report.Each(methods, report.NewMethod)}, withFix(err)
}

// namePattern accepts a name however runtimes and their tools join its parts: Shop.pay, Shop::pay or Shop:pay.
func namePattern(pattern string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(pattern), "*"))
	const joint = `[.:/$+]+`
	expression := strings.NewReplacer(`\*`, ".*", "::", joint, ":", joint, `\.`, joint, "/", joint).Replace(quoted)
	return regexp.MustCompile("(?is)" + expression)
}

func methodMatcher(pattern string) func(*model.Method) bool {
	matcher := namePattern(pattern)
	withParameters := strings.Contains(pattern, "(")
	return func(method *model.Method) bool {
		if withParameters {
			return matcher.MatchString(method.Signature)
		}
		return matcher.MatchString(method.Class + "." + method.Function)
	}
}
