uniform sampler2D u_first;  // How much of each cell is sand, rock, water and trees.
uniform sampler2D u_second; // Noise: two of clouds, one of grain and one of cracks.
uniform vec4 u_map;         // The map's width and height, the time, and the cells in a pixel.
in vec2 v_cell;
out vec4 o_colour;

float past(float level, float amount) {
    float soft = min(0.02 + u_map.w, 0.4);
    return smoothstep(level - soft, level + soft, amount);
}

void main() {
    vec4 broad = texture(u_second, v_cell / 61.0);
    vec4 fine = texture(u_second, v_cell / 9.0);
    vec2 cell = v_cell + (fine.rg - 0.5) * 0.9;
    vec4 here = texture(u_first, cell / u_map.xy);
    vec4 sunward = texture(u_first, (cell - vec2(0.45, 0.5)) / u_map.xy);
    vec4 below = texture(u_first, (cell + vec2(0.0, 0.62)) / u_map.xy);
    vec4 near = textureLod(u_first, cell / u_map.xy, 1.5);

    vec3 colour = mix(vec3(0.235, 0.335, 0.205), vec3(0.385, 0.440, 0.245), smoothstep(0.3, 0.72, broad.r));
    colour = mix(colour, vec3(0.43, 0.39, 0.27), 0.7 * smoothstep(0.6, 0.72, broad.g * 0.8 + fine.g * 0.2));
    colour *= 0.80 + 0.24 * fine.b + 0.18 * fine.r;

    vec3 sand = vec3(0.60, 0.53, 0.39) * (0.80 + 0.14 * fine.b + 0.22 * broad.g + 0.06 * fine.a);
    float sandy = max(mix(near.r, here.r, 0.3), near.b * 1.9) + (fine.b - 0.5) * 0.3 + (fine.g - 0.5) * 0.5;
    colour = mix(colour, sand, smoothstep(0.36, 0.58, sandy));
    colour = mix(colour, vec3(0.10, 0.19, 0.12) * (0.6 + fine.r), smoothstep(0.15, 0.7, here.a));

    float wave = sin(u_map.z * 1.3 + fine.r * 22.0 + broad.g * 30.0);
    vec3 water = mix(vec3(0.20, 0.44, 0.48), vec3(0.07, 0.20, 0.32), smoothstep(0.45, 1.0, near.b));
    water += 0.05 * smoothstep(0.55, 1.0, wave * (0.4 + fine.g));
    water = mix(vec3(0.68, 0.80, 0.78), water, smoothstep(0.45, 0.68 + 0.06 * wave, here.b));
    colour *= 1.0 - 0.25 * smoothstep(0.1, 0.5, here.b);
    colour = mix(colour, water, past(0.5, here.b));

    colour *= 1.0 - 0.42 * smoothstep(0.2, 0.7, max(sunward.g, here.g * 1.3));
    vec3 top = vec3(0.46, 0.44, 0.42) * (0.62 + 0.26 * fine.a + 0.12 * fine.b + 0.25 * broad.r);
    top += 0.13 * (1.0 - smoothstep(0.3, 0.75, min(sunward.g, below.g - 0.25)));
    vec3 face = vec3(0.25, 0.225, 0.21) * (0.6 + 0.5 * below.g + 0.35 * fine.a);
    colour = mix(colour, mix(face, top, past(0.5, below.g)), past(0.46, here.g));

    vec2 inside = min(v_cell, u_map.xy - v_cell);
    float edge = smoothstep(-0.1, 0.5, min(inside.x, inside.y));
    o_colour = vec4(mix(vec3(0.027, 0.035, 0.047), colour, edge), 1.0);
}
