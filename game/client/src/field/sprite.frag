uniform sampler2D u_first; // The atlas.
in vec2 v_texel;
flat in vec4 v_tint;
flat in vec4 v_style;
out vec4 o_colour;

void main() {
    // The bias picks a sharper mipmap, so that small units keep their outlines.
    vec4 texel = mix(texture(u_first, v_texel, -0.6), vec4(1.0, 0.0, 1.0, 1.0), step(0.999, v_style.x));
    float magenta = max(min(texel.r, texel.b) - texel.g, 0.0);
    vec3 colour = texel.rgb + magenta * (v_tint.rgb - vec3(1.0, 0.0, 1.0));
    colour = mix(colour, vec3(texel.a), v_style.y) * (1.0 - v_style.z);
    o_colour = vec4(colour, texel.a * (1.0 - v_style.w)) * v_tint.a;
}
