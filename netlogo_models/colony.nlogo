extensions [ imos ]

globals [
  bumps          ; in the last tick
  moves
]

patches-own [ wall? ]

turtles-own [
  action         ; the action to enact next
  outcome
  trouble        ; a moving average of its bump rate
]

to setup
  clear-all
  if record-trace? [ imos:record "traces" ]
  ask patches [
    set wall? random-float 100 < wall-density
    set pcolor ifelse-value wall? [ gray - 2 ] [ white ]
  ]
  let interactions imos:world-interactions "corridor"
  ask up-to-n-of population patches with [ not wall? ] [
    sprout 1 [
      set heading 90 * random 4
      imos:create learner ifelse-value learner = "imos" [ (list (list "threshold" threshold)) ] [ [] ]
      foreach interactions [ each -> imos:interaction (item 0 each) (item 1 each) (item 2 each) ]
      set action imos:start
      recolor
    ]
  ]
  reset-ticks
end

to go
  set bumps 0
  set moves 0
  ask turtles [
    set outcome ifelse-value enact action [ "t" ] [ "f" ]
    recolor
  ]
  ; One call gives each learner its turtle's outcome, and sets each turtle's next action.
  imos:step-all turtles outcome action
  if selection? and ticks mod 10 = 9 [ replace-worst-turtle ]
  tick
end

; Turtle reporter. Enacts an action, and reports true for t and false for f.
to-report enact [ choice ]
  set trouble trouble * 0.98
  if choice = ">" [
    if blocked? 0 [
      set bumps bumps + 1
      set trouble trouble + 0.02
      report false
    ]
    move-to patch-ahead 1
    set moves moves + 1
    report true
  ]
  if choice = "v" or choice = "^" [
    right ifelse-value choice = "v" [ 90 ] [ -90 ]
    report not blocked? 0
  ]
  report blocked? item (position choice "/-\\") [ -90 0 90 ]
end

; Turtle reporter. Another turtle feels just like a wall.
to-report blocked? [ angle ]
  report [ wall? or any? turtles-here ] of patch-right-and-ahead angle 1
end

; Observer procedure. Tournament selection: of five turtles, a child of the best replaces the worst.
to replace-worst-turtle
  let candidates sort-on [ imos:recent-satisfaction 100 ] up-to-n-of 5 turtles
  if length candidates < 2 [ stop ]
  ask last candidates [
    hatch 1 [
      imos:inherit myself
      set action imos:start
      move-to first candidates
    ]
  ]
  ask first candidates [ die ]
end

; Observer procedure, for a forever button.
to draw-walls
  if mouse-down? and mouse-inside? [
    ask patch mouse-xcor mouse-ycor [
      if not any? turtles-here [
        set wall? true
        set pcolor gray - 2
      ]
    ]
    display
  ]
end

; Turtle procedure.
to recolor
  set color ifelse-value trouble > 0.08 [ red ] [ sky ]
end

; The mean proclivity of the last steps.
to-report satisfaction [ steps ]
  report mean [ imos:recent-satisfaction steps ] of turtles
end
@#$#@#$#@
GRAPHICS-WINDOW
205
10
703
509
-1
-1
10.0
1
10
1
1
1
0
1
1
1
0
48
0
48
1
1
1
ticks
30.0

SLIDER
10
10
195
43
population
population
1
1000
300.0
1
1
NIL
HORIZONTAL

SLIDER
10
45
195
78
wall-density
wall-density
0
50
20.0
1
1
%
HORIZONTAL

CHOOSER
10
80
195
125
learner
learner
"imos" "planner" "fitted-q" "q-learning" "reactive" "random"
0

SLIDER
10
128
195
161
threshold
threshold
0
20
5.0
1
1
(IMOS)
HORIZONTAL

BUTTON
10
170
70
203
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
73
170
132
203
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
135
170
195
203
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

SWITCH
10
212
195
245
selection?
selection?
1
1
-1000

BUTTON
10
248
195
281
draw walls
every 0.01 [ draw-walls ]
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

SWITCH
10
290
195
323
record-trace?
record-trace?
1
1
-1000

BUTTON
10
326
195
359
write trace
ifelse record-trace? [ print imos:write-trace ] [ user-message \"Turn on record-trace? and press setup first.\" ]
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

MONITOR
10
370
100
415
satisfaction
satisfaction 100
2
1
11

MONITOR
105
370
195
415
red turtles
count turtles with [ color = red ]
0
1
11

MONITOR
10
420
100
465
moves
moves
0
1
11

MONITOR
105
420
195
465
bumps
bumps
0
1
11

TEXTBOX
10
472
195
517
A red turtle has bumped in more than 8% of its recent steps.
11
0.0
1

PLOT
715
10
1015
175
Satisfaction
step
mean
0.0
100.0
-1.0
1.0
true
false
"" ""
PENS
"mean" 1.0 0 -13345367 true "" "if ticks mod 20 = 0 [ plotxy ticks satisfaction 20 ]"

PLOT
715
180
1015
345
Moves and bumps
step
turtles
0.0
100.0
0.0
10.0
true
true
"" ""
PENS
"moves" 1.0 0 -13345367 true "" "plotxy ticks moves"
"bumps" 1.0 0 -2674135 true "" "plotxy ticks bumps"

PLOT
715
350
1015
515
Individuals
satisfaction
turtles
0.0
10.0
0.0
10.0
true
false
"set-plot-x-range -4 10" ""
PENS
"lives" 1.0 1 -13345367 true "" "if ticks mod 50 = 0 [ set-plot-y-range 0 10 histogram [ imos:recent-satisfaction 200 ] of turtles ]"

@#$#@#$#@
## WHAT IS IT?

Hundreds of agents share one cluttered field, and each learns it alone by touch. They are born alike and end up with different habits. The model also shows how to step many learners in one call, and how a child inherits what its parent has learned.

## HOW IT WORKS

Each turtle has the actions and proclivities of the corridor in the `maze` model: it likes moving, dislikes bumping, and can turn and touch on three sides. Other turtles are in its way just as walls are, but they move, so its world is never quite predictable.

In each tick every turtle acts, and then `imos:step-all` passes all the outcomes to their learners at once. That is much quicker than a call per turtle.

With SELECTION? on, five turtles are compared every ten ticks. The least satisfied dies, and a child of the most satisfied takes its place, with a copy of its parent's learner.

## HOW TO USE IT

Set POPULATION and WALL-DENSITY, press SETUP, then GO. While DRAW WALLS is pressed, drag in the view to add walls.

LEARNER is the kind that each turtle gets at SETUP; the `maze` model describes them. IMOS relies on a sequence once it has seen it more than THRESHOLD times. The `planner` and `fitted-q` take longer for a step, so lower POPULATION for them.

SATISFACTION is the turtles' mean over their last 100 steps. MOVES and BUMPS count those of the last tick.

With RECORD-TRACE? on at SETUP, every step of every turtle goes to a file in the directory `traces` beside the model. It is written at the next SETUP, when the model closes, or when you press WRITE TRACE.

## THINGS TO NOTICE

Moves rise and bumps fall, with no turtle learning anything from another. Bumps never stop, because a neighbour can step in the way between a touch and a move.

The histogram stays wide. Some individuals travel, and others shuffle in a corner for good.

## THINGS TO TRY

Turn SELECTION? on once the curve has levelled off.

Crowd the field. At what population does learning stop paying?

The BehaviorSpace experiments `crowding` and `selection` measure both, and `learners` compares the kinds of learner.

## EXTENDING THE MODEL

Let a touch tell a turtle from a wall, with a third outcome. Make that one pleasant, and see whether the turtles flock.

Change a proclivity a little at each birth with `imos:revalue`, and select on something else than satisfaction, so that the proclivities themselves evolve.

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
  <experiment name="crowding" repetitions="3" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="1000"/>
    <metric>satisfaction 200</metric>
    <enumeratedValueSet variable="population">
      <value value="100"/>
      <value value="300"/>
      <value value="900"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="selection?">
      <value value="false"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="selection" repetitions="3" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="2000"/>
    <metric>satisfaction 200</metric>
    <enumeratedValueSet variable="population">
      <value value="200"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="selection?">
      <value value="false"/>
      <value value="true"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="learners" repetitions="3" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>go</go>
    <timeLimit steps="1000"/>
    <metric>satisfaction 200</metric>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
      <value value="&quot;planner&quot;"/>
      <value value="&quot;fitted-q&quot;"/>
      <value value="&quot;q-learning&quot;"/>
      <value value="&quot;reactive&quot;"/>
      <value value="&quot;random&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="population">
      <value value="50"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="selection?">
      <value value="false"/>
    </enumeratedValueSet>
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
