extensions [ imos ]

turtles-own [ action ]

to setup
  clear-all
  ask patches [ set pcolor one-of (list green brown brown) ]
  create-turtles 1 [
    set color white
    imos:create "imos" []
    ; What the turtle can do, what may come of it, and how much it likes that.
    imos:interaction "move" "grass" -1
    imos:interaction "move" "dirt" -1
    imos:interaction "eat" "food" 10
    imos:interaction "eat" "dirt" -5
    set action imos:start
  ]
  reset-ticks
end

to go
  ask turtles [ set action imos:next-action enact action ]
  ask one-of patches [ set pcolor green ]
  tick
end

; Turtle reporter. Enacts an action and reports its outcome. This is the whole world.
to-report enact [ choice ]
  if choice = "move" [
    right random 60 - 30
    forward 1
    report ifelse-value pcolor = green [ "grass" ] [ "dirt" ]
  ]
  if pcolor != green [ report "dirt" ]
  set pcolor brown
  report "food"
end
@#$#@#$#@
GRAPHICS-WINDOW
290
10
658
379
-1
-1
24.0
1
10
1
1
1
0
1
1
1
-7
7
-7
7
1
1
1
ticks
20.0

BUTTON
10
10
95
43
NIL
setup
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

BUTTON
100
10
185
43
step
go
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

BUTTON
190
10
280
43
NIL
go
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

PLOT
10
55
280
255
Satisfaction
step
last 50 steps
0.0
100.0
-1.0
1.0
true
false
"" ""
PENS
"mean" 1.0 0 -13345367 true "" "plotxy ticks [ imos:recent-satisfaction 50 ] of turtle 0"

MONITOR
10
260
280
305
intention
ifelse-value any? turtles [ [ imos:intention ] of turtle 0 ] [ \"\" ]
2
1
11

@#$#@#$#@
## WHAT IS IT?

The least that you must write to give a learner a world of your own. A grazer finds out when eating is worth it.

## HOW IT WORKS

The turtle can `move` or `eat`. A move tells it whether it has arrived on `grass` or `dirt`, and costs 1. Eating gives `food`, worth 10, on grass, and a mouthful of `dirt`, worth -5, elsewhere. Grass grows back at random.

Those words mean nothing to the learner. It gets an outcome for each action, and looks for sequences that it likes.

## HOW TO USE IT

Press SETUP, then GO. STEP takes one step. INTENTION shows the sequence being enacted, with the outcome expected of each action.

## THINGS TO NOTICE

The turtle soon eats after arriving on grass, and moves on otherwise. No line of the model says so.

## THINGS TO TRY

Make eating dirt painless, or moving dearer than food, and press SETUP.

Create five turtles. Each gets a learner of its own.

The BehaviorSpace experiment `lives` runs twenty lives.

## EXTENDING THE MODEL

A world takes two things: the `imos:interaction` lines in `setup`, and `enact`. Replace both and keep the rest.

Add `imos:record "traces"` after `clear-all` to keep every step for pandas.

## CREDITS AND REFERENCES

Georgeon, O. L. and Sakellariou, I. (2012). *Designing environment-agnostic agents.*

This model is part of pyimos, under the MIT licence. It needs the `imos` extension, which `pyimos netlogo install` puts in place.
@#$#@#$#@
default
true
0
Polygon -7500403 true true 150 15 45 270 150 210 255 270

circle
false
0
Circle -7500403 true true 0 0 300

square
false
0
Rectangle -7500403 true true 30 30 270 270
@#$#@#$#@
NetLogo 6.4.0
@#$#@#$#@
@#$#@#$#@
@#$#@#$#@
<experiments>
  <experiment name="lives" repetitions="20" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="1000"/>
    <metric>[ imos:recent-satisfaction 500 ] of turtle 0</metric>
  </experiment>
</experiments>
@#$#@#$#@
@#$#@#$#@
default
0.0
-0.2 0 0.0 1.0
0.0 1 1.0 0.0
0.2 0 0.0 1.0
link direction
true
0
Line -7500403 true 150 150 90 180
Line -7500403 true 150 150 210 180
@#$#@#$#@
0
@#$#@#$#@
