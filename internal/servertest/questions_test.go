//go:build linux

package servertest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// A shop says how to ask its heap the questions of an outage, each of which one command must answer.
type shop struct {
	target string
	// cart is the class, and cartColumns shows its owner and its number of items.
	cart, cartColumns string
	// The url of a request for which isStuck holds.
	request, isStuck, url string
	setting               string
}

func TestOneCommandEachOnTomcat(t *testing.T) {
	t.Parallel()
	dump := Store(t, testbed.JDK(t, *jdkVersion), "leaky")
	for name, target := range map[string]string{"core": dump.Core.Path, "hprof": dump.Path} {
		t.Run(name, shop{
			target: target, cart: "com.example.store.Cart", cartColumns: "owner, items.size()", setting: "Settings.paymentUrl",
			request: "org.apache.coyote.Request", isStuck: `uriMB.contains("/checkout/")`, url: "uriMB",
		}.ask)
	}
}

func TestOneCommandEachOnMono(t *testing.T) {
	t.Parallel()
	shop{
		target: MonoShop(t, "leaky").Path, cart: "Shop.Cart", cartColumns: "Owner, Items.Count", setting: "Settings.PaymentUrl",
		request: "Request", isStuck: "!Done", url: "Url",
	}.ask(t)
}

func (s shop) ask(t *testing.T) {
	t.Run("carts", s.findLargeCarts)
	t.Run("urls", s.findStuckURLs)
	t.Run("setting", func(t *testing.T) {
		// Tomcat's old copies of the class have older values.
		places := testbed.JSON[report.What](t, "what", s.target, s.setting).Places
		if len(places) == 0 || places[0].Object == nil || places[0].Object.Value != `"https://pay.example.com/v5"` {
			t.Errorf("the first value is not the one in use:\n%s", s.text(t, "what", s.target, s.setting))
		}
	})
	t.Run("text", func(t *testing.T) {
		wantWords(t, s.text(t, "heap", "find", s.target, "order-7013"), `"/store/checkout/order-7013"`, "held by")
	})
}

func (shop) text(t *testing.T, args ...string) string {
	t.Helper()
	result := testbed.Run(t, args...)
	if result.ExitCode != 0 {
		t.Fatalf("%q: %+v", args, result)
	}
	return result.Stdout
}

// findLargeCarts asks as one who knows the class, and as one who knows nothing.
func (s shop) findLargeCarts(t *testing.T) {
	answer := testbed.JSON[report.HeapObjects](t, "heap", "objects", s.target, "Cart", "--where", "retained > 1MB", "--sort", "retained", "--show", s.cartColumns)
	owner, items, _ := strings.Cut(s.cartColumns, ", ")
	got := report.Each(answer.Objects, func(cart report.ListedObject) string { return cart.Values[owner] + " " + cart.Values[items] })
	if want := []string{`"user-417" 60000`, `"user-1203" 40000`}; !slices.Equal(got, want) || answer.Tested != 1502 {
		t.Fatalf("%q of %d carts, want %q of 1502", got, answer.Tested, want)
	}
	top := s.text(t, "heap", "top", s.target)
	for _, cart := range answer.Objects {
		if !regexp.MustCompile(cart.Address.String() + `.* ` + regexp.QuoteMeta(s.cart) + `\n`).MatchString(top) {
			t.Errorf("no cart %v in:\n%s", cart.Address, top)
		}
	}
	leaks := s.text(t, "heap", "leaks", s.target)
	if wantWords(t, leaks, "2 of 1,502"); strings.Contains(leaks, "user-") || strings.Contains(leaks, "session-") {
		t.Errorf("values that were not asked for:\n%s", leaks)
	}
}

func (s shop) findStuckURLs(t *testing.T) {
	text := s.text(t, "heap", "objects", s.target, s.request, "--where", s.isStuck, "--show", s.url)
	got := regexp.MustCompile(`"/store/[^"]*"`).FindAllString(text, -1)
	var want []string
	for order := 7000; order < 7036; order++ {
		want = append(want, fmt.Sprintf(`"/store/checkout/order-%d"`, order))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("not the 36 URLs:\n%s", text)
	}
}
