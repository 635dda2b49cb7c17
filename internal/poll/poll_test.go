package poll

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontrail/cni/internal/fault"
)

var errNotYet = fault.New(fault.TryLater, "not yet")

// These tests run on synctest's clock, so they count and do not measure.
func TestLocalPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start, perSecond := time.Now(), map[time.Duration]int{}
		err := Until(ctx, Local, func() error {
			perSecond[time.Since(start)/time.Second]++
			return errNotYet
		})
		if perSecond[0] < 50 || perSecond[0] > 55 || perSecond[30] != 5 || !strings.Contains(err.Error(), "after 1m0s: not yet") {
			t.Errorf("%d attempts in the first second, %d in the 31st, then %v", perSecond[0], perSecond[30], err)
		}
	})
}

func TestSoonSeesTheEndAnEighthLateAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for work := time.Millisecond; work < time.Second; work += time.Millisecond {
			start, attempts := time.Now(), 0
			err := Until(t.Context(), Soon, func() error {
				attempts++
				if time.Since(start) < work {
					return errNotYet
				}
				return nil
			})
			if late := time.Since(start) - work; err != nil || late > work/8+time.Millisecond || attempts > 75 {
				t.Fatalf("the end of %v of work was seen %v late, in %d attempts: %v", work, late, attempts, err)
			}
		}
	})
}

func TestTheDeadlineDoesNotHideTheReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		err := Until(ctx, Local, func() error {
			if err := Sleep(ctx, 400*time.Millisecond); err != nil {
				return err
			}
			return errNotYet
		})
		if !errors.Is(err, errNotYet) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALateWaitGivesTheTimeOfTheWholeCallOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.Sleep(time.Minute - 10*time.Millisecond)
		err := Until(ctx, Local, func() error {
			return Until(ctx, Soon, func() error { return errNotYet })
		})
		if err.Error() != "gave up after 1m0s: not yet" || fault.CodeOf(err) != fault.TryLater {
			t.Errorf("got %v, with the code %d", err, fault.CodeOf(err))
		}
	})
}

func TestOnlyAWaitThatMeetsTheCallsDeadlineGivesItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		whole, cancel := WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.Sleep(30 * time.Second)
		short, cancel := context.WithTimeout(whole, time.Second)
		defer cancel()
		if err := Until(short, Local, func() error { return errNotYet }); err.Error() != "gave up after 1s: not yet" {
			t.Errorf("with a deadline of its own: got %v", err)
		}
		work, cancel := WithReserve(whole, 5*time.Second)
		defer cancel()
		if err := Until(work, Local, func() error { return errNotYet }); err.Error() != "gave up after 55s: not yet" {
			t.Errorf("with a reserve: got %v", err)
		}
	})
}

func TestOtherErrorsEndTheWait(t *testing.T) {
	answers := []error{errNotYet, fault.New(fault.BadConfig, "final"), nil}
	err := Until(t.Context(), Local, func() (err error) {
		err, answers = answers[0], answers[1:]
		return err
	})
	if err == nil || err.Error() != "final" {
		t.Errorf("got %v", err)
	}
}
