extensions [ imos ]
__includes [ "maps.nls" "learners.nls" "room.nls" ]

; go, the eyes and the targets are in room.nls, which the continuous model shares.

to setup
  setup-with starting-map
end

; An empty room, with the agent and the first target where the sliders put them.
to-report starting-map
  let agent-cell list (min list start-x room-width) (min list start-y room-height)
  let target-cell list (min list first-target-x room-width) (min list first-target-y room-height)
  report map [ y ->
    reduce word map [ x ->
      (ifelse-value
        x = 0 or y = 0 or x > room-width or y > room-height [ "#" ]
        list x y = agent-cell [ item (start-heading / 90 mod 4) "^>v<" ]
        list x y = target-cell [ "+" ]
        [ "." ])
    ] range (room-width + 2)
  ] (range (room-height + 1) -1 -1)
end

; On the grid, the agent turns by right angles and each eye covers a quarter plane.
to-report turn-angle
  report 90
end

to-report stride
  report 1
end

to-report eye-span
  report 90
end

to-report eye-overlap
  report 0
end

to-report reach
  report 0
end

; The mean proclivity of the last steps.
to-report satisfaction [ steps ]
  report mean [ imos:recent-satisfaction steps ] of turtles
end
@#$#@#$#@
GRAPHICS-WINDOW
305
10
763
379
-1
-1
45.0
1
10
1
1
1
0
0
0
1
0
9
0
7
1
1
1
ticks
20.0

BUTTON
10
10
100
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
105
10
195
43
step
go print-step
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
200
10
295
43
go
go print-step
T
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

TEXTBOX
10
50
290
68
Proclivities, which apply at once
12
0.0
1

SLIDER
10
70
150
103
move
move
-30
30
0.0
1
1
NIL
HORIZONTAL

SLIDER
155
70
295
103
bump
bump
-30
30
-8.0
1
1
NIL
HORIZONTAL

SLIDER
10
105
150
138
right-to-free
right-to-free
-30
30
0.0
1
1
NIL
HORIZONTAL

SLIDER
155
105
295
138
right-to-wall
right-to-wall
-30
30
-5.0
1
1
NIL
HORIZONTAL

SLIDER
10
140
150
173
left-to-free
left-to-free
-30
30
0.0
1
1
NIL
HORIZONTAL

SLIDER
155
140
295
173
left-to-wall
left-to-wall
-30
30
-5.0
1
1
NIL
HORIZONTAL

SLIDER
10
175
150
208
appear
appear
-30
30
15.0
1
1
NIL
HORIZONTAL

SLIDER
155
175
295
208
closer
closer
-30
30
10.0
1
1
NIL
HORIZONTAL

SLIDER
10
210
150
243
reached
reached
-30
30
15.0
1
1
NIL
HORIZONTAL

SLIDER
155
210
295
243
disappear
disappear
-30
30
-15.0
1
1
NIL
HORIZONTAL

BUTTON
10
247
295
280
use the paper's proclivities
use-paper-proclivities
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

TEXTBOX
10
292
290
310
Initial conditions, which apply at setup
12
0.0
1

SLIDER
10
312
150
345
room-width
room-width
2
30
8.0
1
1
NIL
HORIZONTAL

SLIDER
155
312
295
345
room-height
room-height
2
30
6.0
1
1
NIL
HORIZONTAL

SLIDER
10
347
150
380
start-x
start-x
1
30
3.0
1
1
NIL
HORIZONTAL

SLIDER
155
347
295
380
start-y
start-y
1
30
1.0
1
1
NIL
HORIZONTAL

SLIDER
10
382
150
415
first-target-x
first-target-x
1
30
5.0
1
1
NIL
HORIZONTAL

SLIDER
155
382
295
415
first-target-y
first-target-y
1
30
5.0
1
1
NIL
HORIZONTAL

SLIDER
10
417
295
450
start-heading
start-heading
0
270
0.0
90
1
degrees
HORIZONTAL

CHOOSER
305
500
415
545
mouse-places
mouse-places
"targets" "walls"
0

BUTTON
420
506
561
539
edit with mouse
every 0.01 [ edit-with-mouse ]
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
566
506
658
539
trail?
trail?
0
1
-1000

BUTTON
663
506
763
539
clear trail
clear-drawing
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
1

SWITCH
305
550
455
583
new-targets?
new-targets?
0
1
-1000

SWITCH
460
550
610
583
record-trace?
record-trace?
1
1
-1000

BUTTON
615
550
763
583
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

PLOT
775
10
1105
180
Satisfaction
step
recent
0.0
100.0
-5.0
10.0
true
false
"" ""
PENS
"mean" 1.0 0 -13345367 true "" "if ticks mod 10 = 0 [ plotxy ticks satisfaction 100 ]"
"zero" 1.0 0 -7500403 true "" "if ticks mod 10 = 0 [ plotxy ticks 0 ]"

MONITOR
775
185
865
230
satisfaction
ifelse-value any? turtles [ satisfaction 100 ] [ \"\" ]
2
1
11

MONITOR
870
185
985
230
targets reached
targets-reached
0
1
11

BUTTON
990
191
1105
224
name strategy
output-print word \"\\nStrategy: \" strategy
NIL
1
T
OBSERVER
NIL
NIL
NIL
NIL
0

TEXTBOX
775
237
1075
255
Execution trace
12
0.0
1

OUTPUT
775
256
1105
491
11

CHOOSER
775
500
935
545
learner
learner
"imos" "planner" "fitted-q" "q-learning" "reactive" "random"
0

SLIDER
940
506
1105
539
noise
noise
0
0.5
0.0
0.01
1
NIL
HORIZONTAL

SLIDER
775
550
935
583
threshold
threshold
0
20
5.0
1
1
(IMOS)
HORIZONTAL

SLIDER
940
550
1105
583
max-length
max-length
1
20
4.0
1
1
(IMOS)
HORIZONTAL

@#$#@#$#@
## WHAT IS IT?

An agent with two crude eyes learns to reach targets in an open room, though nobody has told it to. It only likes seeing things appear and come closer. This is the platform of Figs. 4 and 5 of Georgeon and Sakellariou (2012).

## HOW IT WORKS

The agent can move forward (`>`) and turn left (`^`) or right (`v`) by 90 degrees. The left eye covers the quarter plane from straight ahead to the left, and the right eye likewise.

Each eye is a single pixel that reports only how its distance to the nearest target has changed: `*` it appeared, `+` it came closer, `x` it was reached, `o` it disappeared. A wall hides a target. An interaction is worth its action's slider plus a slider for each eye's report, so `>+|+`, a move that nears the target in both eyes, is worth MOVE + 2 × CLOSER.

The learner, IMOS, knows nothing of targets, eyes or space. It remembers which interactions followed which, and enacts the sequences that its experience makes most promising.

## HOW TO USE IT

Set the initial conditions, press SETUP, then GO. STEP takes one step. A start or a target beyond the room goes to its nearest cell.

The proclivity sliders work while the agent lives. While EDIT WITH MOUSE is pressed, a click adds or removes a target, or a drag draws or erases walls, as MOUSE-PLACES says. With NEW-TARGETS? on, each target that is reached is replaced at random, on a patch that the agent can get to.

The execution trace prints each step as the paper does: the action, then the left and right eye, in square brackets if the agent met a wall. NAME STRATEGY reads the last 1,000 steps and names the way the agent goes for its targets.

LEARNER chooses IMOS, the planner, a reinforcement learner, or one of two controls. The `planner` knows as little as IMOS, but infers hidden states from what it feels, and plans through them. `fitted-q` and `q-learning` estimate each action's long-run value after the last interactions. `reactive` takes whatever has paid best after the last interaction, and `random` learns nothing. IMOS relies on a sequence once it has seen it more than THRESHOLD times, and enacts up to MAX-LENGTH steps as one decision. The other learners ignore those two sliders. All three take effect at SETUP. NOISE is the chance that `t` and `f` are swapped.

With RECORD-TRACE? on at SETUP, every step goes to a file in the directory `traces` beside the model. It is written at the next SETUP, when the model closes, or when you press WRITE TRACE. `pyimos report` turns it into a page, and `pyimos.read_trace` into a pandas frame.

## THINGS TO NOTICE

Individuals differ. The paper describes two strategies: the *diagonal* one climbs toward the target in stair steps, and the *tangential* one runs straight until the target drops out of sight, then turns back for it. Others *glance* aside between moves. Clear the trail to see which one yours has.

Some agents never reach a target, and *orbit* it for ever. These proclivities reward that too, which the paper does not mention.

## THINGS TO TRY

Turn NEW-TARGETS? off and place targets yourself. Does the agent keep its strategy?

Draw a wall between the agent and its target. The agent has no idea that hidden things still exist.

Raise RIGHT-TO-FREE to 20 and press SETUP.

The BehaviorSpace experiments `initial-conditions` and `proclivities` report which strategy each life ends with, and `learners` compares IMOS, the planner and the two controls.

## EXTENDING THE MODEL

Add a second kind of target that the agent dislikes. It will need new letters in the outcome, in `classify-change` and `feature-proclivity`.

Make a proclivity depend on hunger, by moving its slider from `go`.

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
  <experiment name="initial-conditions" repetitions="10" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="30"/>
    <metric>ticks</metric>
    <metric>strategy</metric>
    <metric>recent-targets</metric>
    <metric>satisfaction 1000</metric>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="first-target-x">
      <value value="1"/>
      <value value="3"/>
      <value value="5"/>
      <value value="8"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="first-target-y">
      <value value="2"/>
      <value value="5"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="start-heading">
      <value value="0"/>
      <value value="180"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="proclivities" repetitions="10" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="30"/>
    <metric>ticks</metric>
    <metric>strategy</metric>
    <metric>recent-targets</metric>
    <metric>satisfaction 1000</metric>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="closer">
      <value value="5"/>
      <value value="10"/>
      <value value="20"/>
    </enumeratedValueSet>
    <enumeratedValueSet variable="disappear">
      <value value="-25"/>
      <value value="-15"/>
      <value value="-5"/>
    </enumeratedValueSet>
  </experiment>
  <experiment name="learners" repetitions="20" runMetricsEveryStep="false">
    <setup>random-seed behaviorspace-run-number
setup</setup>
    <go>repeat 100 [ go ]</go>
    <timeLimit steps="30"/>
    <metric>ticks</metric>
    <metric>strategy</metric>
    <metric>recent-targets</metric>
    <metric>satisfaction 1000</metric>
    <enumeratedValueSet variable="learner">
      <value value="&quot;imos&quot;"/>
      <value value="&quot;planner&quot;"/>
      <value value="&quot;reactive&quot;"/>
      <value value="&quot;random&quot;"/>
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
