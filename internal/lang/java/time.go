package java

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"corewalk/internal/lang"
)

// times spells dates and durations in ISO 8601, as java.time does. A Date is in UTC, since it has no zone.
func times() map[string]func(lang.Object) string {
	return map[string]func(lang.Object) string{
		"java.util.Date": func(o lang.Object) string { return instant(time.UnixMilli(dateMillis(o))) },
		"java.sql.Timestamp": func(o lang.Object) string {
			return instant(time.UnixMilli(dateMillis(o)).Add(time.Duration(nanosOf(o, "nanos"))))
		},
		"java.time.Instant":        func(o lang.Object) string { return instant(time.Unix(o.Int("seconds"), nanosOf(o, "nanos"))) },
		"java.time.LocalDate":      localDate,
		"java.time.LocalTime":      localTime,
		"java.time.LocalDateTime":  localDateTime,
		"java.time.OffsetDateTime": offsetDateTime,
		"java.time.ZonedDateTime": func(o lang.Object) string {
			if zone := o.Field("zone"); !zone.Same(o.Field("offset")) {
				return offsetDateTime(o) + "[" + zone.Field("id").Name() + "]"
			}
			return offsetDateTime(o)
		},
		"java.time.Duration": duration,
	}
}

func dateMillis(o lang.Object) int64 {
	// After a setter such as setYear the calendar alone has the date, until the next getter.
	if calendar := o.Field("cdate"); !calendar.Null() && calendar.Int("normalized") == 0 {
		o.Fail(errors.New("a setter has changed it, and only cdate has the new date"))
	}
	return o.Int("fastTime")
}

func nanosOf(o lang.Object, field string) int64 {
	nanos := o.Int(field)
	o.Require(nanos >= 0 && nanos < int64(time.Second))
	return nanos
}

func instant(t time.Time) string {
	t = t.UTC()
	return date(int64(t.Year()), int64(t.Month()), int64(t.Day())) + t.Format("T15:04:05") + fraction(int64(t.Nanosecond())) + "Z"
}

func date(year, month, day int64) string {
	if year < 0 || year > 9999 {
		return fmt.Sprintf("%+05d-%02d-%02d", year, month, day)
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day)
}

// fraction has as many groups of three digits as it needs.
func fraction(nanos int64) string {
	digits := fmt.Sprintf(".%09d", nanos)
	for range 3 {
		digits = strings.TrimSuffix(digits, "000")
	}
	return strings.TrimSuffix(digits, ".")
}

func localDate(o lang.Object) string {
	month, day := o.Int("month"), o.Int("day")
	o.Require(month >= 1 && month <= 12 && day >= 1 && day <= 31)
	return date(o.Int("year"), month, day)
}

func localTime(o lang.Object) string {
	text := fmt.Sprintf("%02d:%02d", o.Int("hour"), o.Int("minute"))
	if second, nanos := o.Int("second"), nanosOf(o, "nano"); second != 0 || nanos != 0 {
		text += fmt.Sprintf(":%02d%s", second, fraction(nanos))
	}
	return text
}

func localDateTime(o lang.Object) string {
	return localDate(o.Field("date")) + "T" + localTime(o.Field("time"))
}

func offsetDateTime(o lang.Object) string {
	return localDateTime(o.Field("dateTime")) + o.Field("offset").Field("id").Name()
}

func duration(o lang.Object) string {
	signed, nanos := o.Int("seconds"), nanosOf(o, "nanos")
	sign, seconds := "", uint64(signed)
	if signed < 0 { // the nanoseconds still count forward
		if sign, seconds = "-", -seconds; nanos > 0 {
			seconds, nanos = seconds-1, int64(time.Second)-nanos
		}
	}
	text := "PT"
	if hours := seconds / 3600; hours > 0 {
		text += fmt.Sprintf("%s%dH", sign, hours)
	}
	if minutes := seconds / 60 % 60; minutes > 0 {
		text += fmt.Sprintf("%s%dM", sign, minutes)
	}
	if seconds%60 > 0 || nanos > 0 || text == "PT" {
		text += fmt.Sprintf("%s%d%sS", sign, seconds%60, strings.TrimRight(fraction(nanos), "0"))
	}
	return text
}
