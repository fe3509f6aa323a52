package main

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// count writes "1 folder" and "5,795 folders".
func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return thousands(n) + " " + noun + "s"
}

func thousands[N int | int64](n N) string {
	if n < 1000 {
		return strconv.FormatInt(int64(n), 10)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func localTime(t *timestamppb.Timestamp) string {
	return t.AsTime().Local().Format("2006-01-02 15:04:05 MST")
}

// enumWord turns ACTION_READ into read.
func enumWord(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

func enumWords[E fmt.Stringer](values []E, prefix string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = enumWord(value, prefix)
	}
	return strings.Join(words, ",")
}
